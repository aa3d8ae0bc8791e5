"""What the analyses that predict share: learners, their blend, validation and report blocks."""
