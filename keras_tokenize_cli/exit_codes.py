"""The command's exit codes, other than 0."""

# The command ran, and its result is bad: for example, `verify` found a difference.
FAILURE = 1
# Something is wrong with the arguments or the files.
MISTAKE = 2
