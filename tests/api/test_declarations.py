"""What holds for every analysis's schema, and for the imports of the whole source."""

import ast
import re
from dataclasses import replace
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import alois
from alois.analyses import ANALYSES
from alois.api.saved import schema_of
from alois.core.schema import Role

SOURCE = Path(alois.__file__).parent
FIXTURES = Path(__file__).parents[1] / "fixtures"
# These hold the classes that a model predicts, a column's name, or switches.
PUBLIC_MODEL_KEYS = {"stages", "label", "ordered", "by_visit", "cleaning", "standardise"}


def columns_of(table):
    return [*table.columns, *filter(None, [table.further])]


@pytest.mark.parametrize("name", ANALYSES)
def test_every_table_and_column_has_a_meaning(name):
    unexplained = [
        (table.name, part.name)
        for table in schema_of(name).tables
        for part in (table, *columns_of(table))
        if "TODO" in part.meaning or not part.meaning.endswith(".")
    ]
    assert unexplained == []


@pytest.mark.parametrize("name", ANALYSES)
def test_no_table_in_a_shared_model_describes_a_person(name):
    personal = [
        (table.name, column.name)
        for table in schema_of(name).tables
        for column in columns_of(table)
        if table.saved_with_model and column.role in (Role.ID, Role.MEASUREMENT)
    ]
    assert personal == []


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("*/*/result")), ids=lambda f: f.parent.name)
def test_a_page_needs_nothing_private_from_the_model(folder, tmp_path):
    """The model is not masked, and may hold levels of the sample table."""
    result = alois.load(folder)
    bare = replace(result, model={k: v for k, v in result.model.items() if k in PUBLIC_MODEL_KEYS})
    pages = [
        (one.save(tmp_path / str(number)) / "report.html").read_bytes()
        for number, one in enumerate([result, bare])
    ]
    assert pages[0] == pages[1]


def test_no_modules_import_each_other_in_a_cycle():
    """The graph includes imports inside functions and under TYPE_CHECKING."""
    graph = grimp.build_graph("alois", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


@pytest.mark.parametrize("package", ["report", "core", "io/results"])
def test_shared_code_names_no_analysis(package):
    names = re.compile(rf"(alois\.)?({'|'.join(ANALYSES)})|alois\.analyses\b.*")
    named = [
        (path.name, text)
        for path in (SOURCE / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        for text in literals_and_imports(node)
        if names.fullmatch(text)
    ]
    assert named == []


def literals_and_imports(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []
