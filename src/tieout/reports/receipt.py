"""The HTML reports of a receipt and of a comparison. Each dimension stands alone: nothing is summed."""

from tieout.documents.files import StrPath
from tieout.drills import wording
from tieout.drills.comparison import Comparison
from tieout.drills.receipt import Receipt
from tieout.reports.page import write_page


def write_receipt(path: StrPath, receipt: Receipt) -> None:
    write_page(path, "receipt.html", receipt=receipt, wording=wording)


def write_comparison(
    path: StrPath, comparison: Comparison, reference: Receipt, candidate: Receipt, headline: wording.Phrase
) -> None:
    sides = {"reference": reference, "candidate": candidate}
    write_page(
        path, "comparison.html", comparison=comparison, sides=sides, headline=headline, wording=wording
    )
