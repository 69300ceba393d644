"""PythonQt's view of PySide6 objects: properties are attributes, and nothing can be added to an object."""

import inspect
import re

from PySide6 import QtCore, QtGui, QtWidgets

failures = []
"""Exceptions raised in slots, which Qt would only print."""


def unwrap(value):
    if isinstance(value, list | tuple):
        return type(value)(map(unwrap, value))
    return value.target if isinstance(value, Wrapper) else value


def wrap(value):
    if isinstance(value, list):
        return [wrap(item) for item in value]
    return Wrapper(value) if isinstance(value, QtCore.QObject) else value


def _call(function):
    def call(*args):
        if any(hasattr(value, "dtype") for value in args):
            raise TypeError(f"PythonQt does not convert numpy values: {args!r}")
        return wrap(function(*unwrap(args)))

    return call


def _connect(signal, slot, count):
    """PythonQt passes a function or a method as many of the signal's arguments as it takes, and all else them all."""
    function = getattr(slot, "__func__", slot)
    if inspect.isfunction(function) and not function.__code__.co_flags & inspect.CO_VARARGS:
        count = min(count, function.__code__.co_argcount - inspect.ismethod(slot))

    def receive(*args):
        try:
            slot(*wrap(list(args[:count])))
        except Exception as error:
            failures.append(error)

    # PySide picks the overload of `clicked` by the receiver's parameters.
    signal.connect([lambda: receive(), lambda a: receive(a), lambda a, b: receive(a, b), receive][min(count, 3)])


class Wrapper:
    def __init__(self, target):
        object.__setattr__(self, "target", target)

    def __eq__(self, other):
        return unwrap(other) is self.target

    def __hash__(self):
        return id(self.target)

    def _is_property(self, name):
        # PythonQt gives this one name to QTimer's static method.
        return name != "singleShot" and self.target.metaObject().indexOfProperty(name) >= 0

    def __getattr__(self, name):
        if name == "name":
            name = "objectName"
        if self._is_property(name):
            value = self.target.property(name) if name not in ("icon", "pixmap") else getattr(self.target, name)()
            return wrap(value)
        member = None if name.startswith("_") else getattr(self.target, name, None)
        if not callable(member) or isinstance(member, QtCore.SignalInstance):
            hint = "; connect signals as connect('clicked()', slot)" if member is not None else ""
            raise AttributeError(f"{type(self.target).__name__} has no attribute named {name!r}{hint}")
        return _call(member)

    def __setattr__(self, name, value):
        if not self._is_property(name):
            raise AttributeError(f"{name!r} is no property of {type(self.target).__name__}")
        if hasattr(value, "dtype"):
            raise TypeError(f"PythonQt does not convert numpy values: {name} = {value!r}")
        setter = getattr(self.target, f"set{name[0].upper()}{name[1:]}", None)
        if setter is not None:
            setter(unwrap(value))
        elif not self.target.setProperty(name, unwrap(value)):
            raise AttributeError(f"{name!r} does not accept {value!r}")

    def connect(self, signature, slot):
        name, _, arguments = signature.rstrip(")").partition("(")
        signal = getattr(self.target, name)
        # PythonQt would only return False. Nodes cross PySide's signals as Python objects.
        declared = self.target.metaObject().indexOfSignal(re.sub(r"vtk\w+\*", "PyObject", signature)) >= 0
        if not declared or not isinstance(signal, QtCore.SignalInstance):
            raise AttributeError(f"{type(self.target).__name__} has no signal {signature}")
        _connect(signal, slot, len(arguments.split(",")) if arguments else 0)
        return True

    def inherits(self, class_name):
        return any(base.__name__ == class_name for base in type(self.target).__mro__)


class _Subclassed(QtCore.QObject):
    """An event filter in Python, which gets its widgets wrapped."""

    def __init_subclass__(cls):
        own = cls.eventFilter
        cls.eventFilter = lambda self, watched, event: own(self, wrap(watched), event)


class Class:
    """A Qt class whose instances come wrapped."""

    def __init__(self, target):
        self._class = target

    def __call__(self, *args):
        return wrap(self._class(*unwrap(args)))

    def __mro_entries__(self, bases):
        assert self._class is QtCore.QObject, "the host has subclasses of QObject alone"
        return (_Subclassed,)

    def __getattr__(self, name):
        member = getattr(self._class, name)
        return _call(member) if inspect.isroutine(member) else member


def qt_member(name):
    for module in (QtWidgets, QtGui, QtCore):
        if hasattr(module, name) and not name.startswith("_"):
            return QtCore.Qt if name == "Qt" else Class(getattr(module, name))
    raise AttributeError(name)
