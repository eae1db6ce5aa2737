"""The parts of `tools/build_supplement.py`."""
