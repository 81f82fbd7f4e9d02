import sys

from keras_tokenize.cli import main

sys.exit(main())
