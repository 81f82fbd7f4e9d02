"""The largest inputs that are accepted. `docs/limits.md` gives the reasons."""

MAX_FILE_BYTES = 256 << 20
MAX_ID = (1 << 21) - 2
MAX_TEXT_BYTES = 128 << 20
MAX_STRETCH_BYTES = 16 << 20
MAX_TEXT_TOKENS = 100_000_000
MAX_TOKENS_WITH_DETAILS = 40_000_000  # With offsets or word ids.
MAX_BATCH_BYTES = 1 << 30
MAX_PROMPT_CHARACTERS = 1 << 20
MAX_RENDERING_SECONDS = 10
MAX_RENDERING_BYTES = 512 << 20
MAX_POSITION = (1 << 31) - 1024
# A padded matrix may have this many cells, and this many more for each token and each row.
FREE_PADDED_CELLS = 1 << 24
PADDED_CELLS_PER_TOKEN = 64
# Up to this `sequence_length`, any number of rows may be padded to it.
FREE_ROW_LENGTH = 4096
