"""Builds the Cython extensions; everything else is in pyproject.toml.

STRKERN_OPENMP=0 builds for one thread. STRKERN_SANITIZE=1 switches on bounds checks and
AddressSanitizer.
"""

import multiprocessing
import os
import sys
import tempfile
import warnings
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

PACKAGE = Path("strkern")
RUNTIME = PACKAGE / "_core" / "runtime"
SANITIZE = os.environ.get("STRKERN_SANITIZE") == "1"
GENERATED = Path("build", "sanitize" if SANITIZE else "cython")
# Cython's support code for memory views is compiled once, into this module.
SUPPORT = "strkern._core.runtime._cyutility"
OPENMP_PROBE = "#include <omp.h>\nint main() { return omp_get_max_threads() < 1; }\n"


class BuildExtensions(build_ext):
    def finalize_options(self):
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extensions(self):
        msvc = self.compiler.compiler_type == "msvc"
        # Setting CFLAGS drops Python's own flags, so optimisation is asked for here.
        flags = ["/O2", "/std:c++17"] if msvc else ["-O3", "-g0", "-std=c++17", "-fno-math-errno"]
        sanitizer = ["-fsanitize=address"] if SANITIZE else []
        if SANITIZE:
            flags += [*sanitizer, "-O1", "-g", "-D_GLIBCXX_ASSERTIONS"]
        compile_openmp, link_openmp = self.openmp_flags(msvc)
        for extension in self.extensions:
            extension.extra_compile_args = flags + compile_openmp
            extension.extra_link_args = sanitizer + link_openmp
        super().build_extensions()

    def openmp_flags(self, msvc):
        if msvc:
            flags = ["/openmp"], []
        elif sys.platform == "darwin":
            flags = ["-Xpreprocessor", "-fopenmp"], ["-lomp"]
        else:
            flags = ["-fopenmp"], ["-fopenmp"]
        if os.environ.get("STRKERN_OPENMP") != "0" and self.links(OPENMP_PROBE, *flags):
            return flags
        warnings.warn("No OpenMP: strkern is being built for one thread.", stacklevel=1)
        return [], []

    def links(self, program, compile_flags, link_flags):
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.cpp")
            source.write_text(program)
            try:
                objects = self.compiler.compile([str(source)], folder, extra_postargs=compile_flags)
                self.compiler.link_shared_lib(objects, "probe", folder, extra_postargs=link_flags)
            except (CompileError, LinkError):
                return False
        return True


def extension(source):
    folders = [source.parent, RUNTIME]
    headers = sorted({str(header) for folder in folders for header in folder.glob("*.hpp")})
    name = ".".join(source.with_suffix("").parts)
    return Extension(name, [str(source)], list(map(str, folders)), depends=headers, language="c++")


def translated_modules():
    modules = map(extension, sorted(PACKAGE.rglob("*.pyx")))
    return cythonize(
        [*modules, Extension(SUPPORT, [str(RUNTIME / "_cyutility.cpp")])],
        build_dir=str(GENERATED),
        shared_utility_qualified_name=SUPPORT,
        # A worker that is not forked could not find this script again under pip.
        nthreads=os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0,
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "initializedcheck": SANITIZE,
            # Otherwise Cython advises against each of the bounds checks.
            "show_performance_hints": not SANITIZE,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    )


setup(cmdclass={"build_ext": BuildExtensions}, ext_modules=translated_modules())
