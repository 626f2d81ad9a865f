"""Dictionaries, strings and JSON. Usage: python3 work.py ROUNDS"""
import json
import sys
import zlib


def main(rounds: int) -> None:
    index: dict[str, list[tuple[int, str]]] = {}
    checksum = 0
    for turn in range(rounds):
        records = [
            {"id": i, "name": f"user{turn}-{i}", "tags": [str(i % n) for n in (3, 5, 7)]}
            for i in range(5000)
        ]
        text = json.dumps(records)
        for record in json.loads(text):
            key = str((turn * 7919 + record["id"] * 31) % 50000)
            index[key] = [(record["id"], tag + record["name"]) for tag in record["tags"]]
        checksum = zlib.crc32(" ".join(sorted(text.split('"'))).encode(), checksum)
    print(checksum, sum(len(name) for pairs in index.values() for _, name in pairs))


main(int(sys.argv[1]))
