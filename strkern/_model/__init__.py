"""The linear model that fitted, loaded and compact models all predict with. It needs NumPy alone.

reader       a sample → its tokens: characters, words, items, a category, or the knots of a number
term         a trie of n-grams of those tokens, with a few weights at each node
scoring      the native walk of a text through the tries, which adds up the weights
linear       the sum of the terms: scores and explanations
predictor    the public methods that turn scores into labels and explanations
file_format  all that as bytes
compact      the public class around a model that has been pruned
"""

MAGIC = b"\x89STRKERN"
