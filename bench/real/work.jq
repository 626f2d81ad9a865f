# Objects, grouping and a trip through text. Usage: jq -n --argjson rows ROWS -f work.jq
[range($rows) | {id: ., owner: "user\(. * 7919 % 5000)", tags: [. % 3, . % 5 | tostring]}]
| tojson
| fromjson
| group_by(.owner)
| map({key: .[0].owner, value: (map(.tags | join("-")) | unique)})
| from_entries
| tojson
| length
