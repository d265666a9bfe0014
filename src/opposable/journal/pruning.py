"""Keeps the journal under its size limit. Screenshots and bodies go, oldest first; steps never."""

from contextlib import suppress

from opposable.journal.journal import Journal

_HAS_BODY = "json_extract(record, '$.request_body', '$.response_body') != '[null,null]'"


def prune(journal: Journal, limit: int) -> None:
    database = journal.database
    # (when, bytes, a picture's path or a request's id)
    pictures = []
    for path in journal.picture_path("").glob("*/*.jpg"):
        with suppress(OSError):
            status = path.stat()
            pictures.append((status.st_mtime, status.st_size, str(path)))
    stored = database.rows("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    excess = stored[0][0] + sum(size for _, size, _ in pictures) - limit
    if excess <= 0:
        return
    bodies = database.rows(f"SELECT started, length(record), id FROM requests WHERE {_HAS_BODY}")
    emptied = []
    for _, size, which in sorted([*pictures, *map(tuple, bodies)], key=lambda item: item[0]):
        if excess <= -limit // 10:  # with room to spare, so that this is not done at every step
            break
        excess -= size
        if isinstance(which, str):
            journal.picture_path(which).unlink(missing_ok=True)
        else:
            emptied.append((which,))
    with database.transaction() as connection:
        connection.executemany(
            """UPDATE requests SET record = json_remove(record, '$.request_body', '$.response_body')
               WHERE id = ?""",
            emptied,
        )
        if excess > 0:  # a chatty app's request lines alone can outgrow the limit
            connection.execute(
                """DELETE FROM requests WHERE id IN (SELECT id FROM (
                       SELECT id, SUM(length(record)) OVER (ORDER BY id) AS size FROM requests
                   ) WHERE size <= ?)""",
                (excess + limit // 10,),
            )
    database.flush()
