from infocurves.cli import main

main()
