"""The companion module."""
