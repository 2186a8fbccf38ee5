import sys

from tgrepd.cli import main

sys.exit(main())
