"""What stands behind the spreadsheet. It goes through the rest of the service, with its checks."""
