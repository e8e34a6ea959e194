from dshape.cli import main

main()
