from regress.cli import main

raise SystemExit(main())
