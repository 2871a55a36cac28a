from efakit.cli import main

main()
