"""Reading, writing and searching the files of the working folder."""
