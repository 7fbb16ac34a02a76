from jammi_cookbook.cli import main

raise SystemExit(main())
