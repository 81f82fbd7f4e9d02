import sys

from keras_tokenize_cli.main import main

sys.exit(main())
