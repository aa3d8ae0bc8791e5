from itertools import count

import anndata
import pytest

anndata.settings.allow_write_nullable_strings = True  # which pandas 3 makes by default


@pytest.fixture
def write(tmp_path):
    """Put text or bytes in a new file, and return its path."""
    numbers = count()

    def write_file(content, name=None):
        path = tmp_path / (name or f"file{next(numbers)}.csv")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file
