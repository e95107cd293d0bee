from ordersupport.cli import main

main()
