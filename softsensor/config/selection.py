"""Settings for choosing a model's inputs."""

from typing import Literal, Self

from pydantic import Field

from softsensor.config.section import Section

Method = Literal["forest", "pearson", "mutual_information", "none"]


class SelectionSettings(Section):
    method: Method = "forest"
    """How tags are [ranked](papers.md#selecting-inputs)."""
    threshold: float | dict[str, float] | None = None
    """The least importance that keeps a tag: one number, or one for each target. Default: any sign of use."""
    cumulative: float | None = Field(None, gt=0, le=1)
    """Keep only the best tags that together hold this share of the importance, such as 0.95."""
    shared: Literal["union", "intersection"] = "union"
    """With several targets, keep the tags chosen for any of them, or for all of them."""
    max_inputs: int = Field(24, ge=1)
    """The most tags kept. The online correction costs the square of their number."""
    max_lag: int | None = Field(None, ge=0, le=1024)
    """How many steps later a tag may act on a target and still be found. Default: 24, or 256 if clearly."""
    trees: int = Field(40, ge=2, le=2000)
    """Trees in each target's forest."""
    linear_base: bool = True
    """Grow each tree on what a few linear terms leave unexplained. `false` is the papers' plain forest."""

    def by_method(self, method: str) -> Self:
        """A threshold stays with the method that it was set for, as each has a scale of its own."""
        if method == self.method:
            return self
        return self.model_copy(update={"method": method, "threshold": None})
