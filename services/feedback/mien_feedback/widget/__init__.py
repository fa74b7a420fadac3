"""The web components with which a page's users give feedback.

Edit the modules in `source/`, then run `scripts/vendor widget` to rebuild `widget.js`.
"""
