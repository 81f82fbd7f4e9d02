"""The command's exit codes, other than 0."""

# The command ran, and its result is bad: for example, `verify` found a difference, or
# `corpus` had to leave out records.
FAILURE = 1
# The command could not do its work: something is wrong with the arguments, the files or the disk.
MISTAKE = 2
