from oddwire.cli import main

main()
