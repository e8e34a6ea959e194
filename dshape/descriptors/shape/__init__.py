"""The default descriptor: complementary views of a silhouette, fused on each item's shortlist."""
