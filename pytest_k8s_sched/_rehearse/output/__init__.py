"""Results in words: text, JSON, Markdown, JUnit XML and HTML. No other package reads them back."""
