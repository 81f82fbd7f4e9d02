"""The largest inputs that are accepted. `docs/limits.md` gives the reasons."""

MAX_FILE_BYTES = 256 << 20
MAX_ID = (1 << 21) - 2
MAX_TEXT_BYTES = 128 << 20
MAX_BATCH_BYTES = 1 << 30
MAX_POSITION = (1 << 31) - 1024
