from rumorray.cli import main

main()
