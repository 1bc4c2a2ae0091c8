"""What agent and customer said to each other: quoted amounts, and consent. The wording read is English."""
