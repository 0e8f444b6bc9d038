# SPDX-License-Identifier: MIT
"""Loans that are filled through NumPy arrays."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, cast

from . import _native
from ._values import Value

if TYPE_CHECKING:
    from numpy import dtype as DType
    from numpy.typing import DTypeLike, NDArray

    from ._native import Loan
    from ._types import Type


class ArrayLoanMixin:
    """Adds loan_array() and loan_field() to a class that has loan()."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def _loan_type(self) -> Type: ...

        def loan(self, size: int | None = None, initialize: bool | None = None) -> Loan[Any]: ...

    def _retain_mapping(self) -> Callable[[], object]:
        """Return a function that keeps the memory of loans mapped until it is called."""
        return cast("_native.Handle", self)._borrow_handle().close

    def loan_array(
        self,
        shape: int | Sequence[int] | None = None,
        dtype: DTypeLike | None = None,
        initialize: bool | None = None,
    ) -> ArrayLoan:
        """Return an ArrayLoan, which a with statement binds as a writable NumPy array.

        Args:
            shape: The shape of the array. The default is one payload of the type's fixed size.
            dtype: The item type. The default is the type's struct, or else uint8.
            initialize: As for loan(), except that a structured dtype also makes it default to True.

        Raises:
            TypeError, OSError, ClosedError: As for loan().
        """
        import numpy

        size = None
        if shape is not None or dtype is not None:
            item_dtype = numpy.dtype(self._loan_type._item_dtype if dtype is None else dtype)
            if initialize is None and item_dtype.base.names:
                initialize = True
            shape = () if shape is None else shape
            size = _compute_array_size(shape, item_dtype)
        loan = self.loan(size, initialize)
        return self._bind_array(
            loan, self._loan_type.array(loan.data, shape, dtype), len(loan.data)
        )

    def loan_field(
        self,
        value: Value,
        field: str,
        shape: int | Sequence[int],
        dtype: DTypeLike | None = None,
        initialize: bool | None = None,
    ) -> ArrayLoan:
        """Return an ArrayLoan that sends a Value, with one array of numbers filled in place.

        Args:
            value: Supplies all other fields. It is encoded during this call.
            field: The name of the array, such as "data", or "image.data" in a nested value.
            shape: The shape of the NumPy array that the with statement binds.
            dtype: Its item type. The default is that of the field. With another type, the field
                contains the bytes of the NumPy array.
            initialize: If True, the array starts as zeros. If False, it is uninitialized and may
                contain an earlier message. The default is True only for a structured dtype.

        Raises:
            TypeError: value is not a Value of the type to send, or field is no array of numbers.
            AttributeError: value has no such field.
            ValueError: The size of the array is not valid for the field.
            OSError, ClosedError: As for loan().
        """
        import numpy

        if not isinstance(value, Value) or value._hash != self._loan_type._msg_class._hash:
            raise TypeError(
                f"value must be a Value of '{self._loan_type.name}', not {type(value).__name__}"
            )
        current_items = attrgetter(field)(value)
        if not isinstance(current_items, memoryview):
            raise TypeError(f"field '{field}' is not an array of numbers")
        item_dtype = numpy.dtype(current_items.format if dtype is None else dtype)
        placeholder = _native.ArrayPlaceholder()
        placeholder.size = _compute_array_size(shape, item_dtype)
        value = _replace_field(value, field, placeholder)

        if initialize is None:
            initialize = bool(item_dtype.base.names)
        loan = self.loan(_native.compute_size_bound(value), initialize)
        try:
            message_size = _native.encode_value_into(value, loan.data)
        except BaseException:
            loan.cancel()
            raise
        items = loan.data[placeholder.offset : placeholder.offset + placeholder.size]
        return self._bind_array(loan, self._loan_type.array(items, shape, item_dtype), message_size)

    def _bind_array(
        self, loan: Loan[Any], base_array: NDArray[Any], message_size: int
    ) -> ArrayLoan:
        # Slices refer to `base_array` and not to this view, so they keep the loan's memory.
        array = base_array.view()
        # Whatever points into the array needs the pool to stay mapped, even after close().
        weakref.finalize(array, self._retain_mapping()).atexit = False
        loan._set_array(array, message_size)
        return ArrayLoan(loan)


class ArrayLoan:
    """A context manager that binds a loan as a NumPy array. See loan_array() and loan_field().

    The loan is committed when the block ends normally, and cancelled when the block raises an
    exception. The array is empty afterwards.

    Attributes:
        loan: The underlying Loan. Call its commit() in the block to pass a source time or a
            timeout, and read its result after the block.
    """

    def __init__(self, loan: Loan[Any]) -> None:
        self.loan = loan

    def __enter__(self) -> NDArray[Any]:
        return cast("NDArray[Any]", self.loan.__enter__())

    def __exit__(self, *exception_info: object) -> None:
        self.loan.__exit__(*exception_info)


def _compute_array_size(shape: int | Sequence[int], dtype: DType[Any]) -> int:
    size = dtype.itemsize * (math.prod(shape) if isinstance(shape, Sequence) else shape)
    if size < 0:
        raise ValueError(f"shape must not be negative: {shape}")
    return size


def _replace_field(value: Value, path: str, contents: object) -> Value:
    """Return a shallow copy of `value` in which the field at the dotted `path` is `contents`."""
    name, _, nested_path = path.partition(".")
    if nested_path:
        contents = _replace_field(getattr(value, name), nested_path, contents)
    return value.__replace__(**{name: contents})
