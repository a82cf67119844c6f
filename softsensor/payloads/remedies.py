"""What to do about messages that are lost in decoding, by the reason under which they are counted.

Text values and retained messages without a time are not here: sound gateways send them all day.
"""

_FORMAT = "Give the topic its format, or narrow its filter to the topics that hold samples."

REMEDIES = {
    **dict.fromkeys(("not_json", "not_line_protocol", "not_protobuf", "too_deep", "wrong_shape"), _FORMAT),
    "not_utf8": "Have the sender write UTF-8.",
    "bad_gzip": "Have the sender compress with gzip or DEFLATE, once, or not at all.",
    "bad_time": "Have the sender write ISO 8601 or a count since 1970, or mend the topic's `time`.",
    "bad_name": "Have the sender name each value in at most 500 characters, or mend the topic's `tag`.",
    "bad_result": "Give each lab result a target of the unit, a value, and a past time or start and end.",
    "too_large": "Have the sender put fewer values into a message.",
    "too_many_sources": "Narrow the topic's filter to the nodes that the unit needs.",
    "same_fields": "Two series send this field, so they are now named apart, as in L1/NOx. Say which one "
    'a tag means, as in source = "L1/NOx".',
    "unknown_quality": "Say on the topic what is good, as in good = [192] or good = [0].",
    "unknown_id": "Let the account read the connector's metadata topic, and have it published again.",
    "unknown_alias": "Have the node send its births again, or set rebirth = true on the topic.",
    "sequence_gap": "Sparkplug has no delivery guarantee: check the node's link and the broker's load.",
    "dot_as_slash": "The broker delivers . as /. Write the filter so, or set RabbitMQ's mqtt.sparkplug.",
    "decoder_failed": "Report the example in the log.",
}
