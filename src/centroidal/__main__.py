from centroidal.cli import main

raise SystemExit(main())
