from mink_openset.cli import main

main()
