"""The default method, which learns from hidden items how far to trust each signal."""
