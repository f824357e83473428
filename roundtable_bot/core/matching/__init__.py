"""Finding which reports describe the same defect, by their words and places.

In doubt they stay apart. A missed join shows a defect twice, but a wrong one could hide a defect
behind another's dismissal. The same reports give the same groups in any order.
"""
