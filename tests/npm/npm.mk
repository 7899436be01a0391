.PHONY: corpus

corpus: setup build ## Compare every npm server of the corpus with itself under Node
	WHOLE_CORPUS=1 .peers/bin/pytest tests/npm/test_npm_corpus.py
