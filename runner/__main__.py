from farhop.runner.cli import main

main()
