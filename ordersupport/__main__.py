"""The `ordersupport` command. This is the package's only import from the classroom."""

from ordersupport_classroom.cli import main

if __name__ == "__main__":
    main()
