"""The HTML reports of a receipt and of a comparison. Each dimension stands alone: nothing is summed."""

from tieout.documents.files import StrPath
from tieout.drills import wording
from tieout.drills.comparison import Comparison
from tieout.drills.receipt import Receipt
from tieout.reports.page import write_page


def write_receipt(path: StrPath, receipt: Receipt) -> None:
    """Write the report of one receipt."""
    write_page(path, "receipt.html", receipt=receipt, wording=wording)


def write_comparison(path: StrPath, comparison: Comparison, reference: Receipt, candidate: Receipt) -> None:
    """A report is passed on, so it holds no path: the headline names each receipt by its checksum."""
    sides = {"reference": reference, "candidate": candidate}
    names = (
        f"{order} receipt, {side.payload_sha256[:8]}"
        for order, side in (("first", reference), ("second", candidate))
    )
    headline = wording.headline(comparison, *names)
    write_page(
        path, "comparison.html", comparison=comparison, sides=sides, headline=headline, wording=wording
    )
