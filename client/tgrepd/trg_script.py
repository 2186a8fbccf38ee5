"""The `trg` command's entry point: apart from `tgrepd.trg`, so that it can see that import fail."""


def main() -> None:
    try:
        from tgrepd.trg import main as search
    except Exception:
        import traceback

        traceback.print_exc()
        raise SystemExit(2) from None  # Python's own 1 would mean that nothing matched.
    search()
