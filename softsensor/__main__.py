from softsensor.cli.main import main

main()
