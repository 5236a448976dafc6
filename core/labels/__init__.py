"""Label maps, regions, tubes, annotations and the edits that change them."""
