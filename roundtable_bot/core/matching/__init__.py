"""Finding which reports describe the same defect."""
