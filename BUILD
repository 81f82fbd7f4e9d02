# With a virtual environment active: bazel test --test_env=PATH //...

load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")

py_library(
    name = "keras_tokenize",
    srcs = glob(["keras_tokenize/**/*.py"]),
    data = glob(["keras_tokenize/data/*"]),
    imports = ["."],
    visibility = ["//visibility:public"],
)

py_library(
    name = "keras_tokenize_cli",
    srcs = glob(["keras_tokenize_cli/*.py"]),
    deps = [":keras_tokenize"],
)

py_binary(
    name = "keras-tokenize",
    srcs = ["keras_tokenize_cli/__main__.py"],
    main = "keras_tokenize_cli/__main__.py",
    deps = [":keras_tokenize_cli"],
)

# The tests that download nothing. pytest runs the rest.
[
    py_test(
        name = path.rpartition("test_")[2] + "_test",
        srcs = glob(["tests/**/*.py"]),
        args = ["tests/%s.py" % path],
        data = ["pyproject.toml"],
        main = "tests/support/run_pytest.py",
        deps = [":keras_tokenize_cli"],
    )
    for path in [
        "unit/text/test_text",
        "unit/corpus/test_records",
        "unit/cli/test_commands",
        "integration/test_export_models",
    ]
]
