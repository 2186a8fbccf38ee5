"""The DeepSeek Harness plugin, and its installer."""
