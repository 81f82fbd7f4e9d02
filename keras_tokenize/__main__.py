import sys

from keras_tokenize.cli.main import main

sys.exit(main())
