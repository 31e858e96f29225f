from graphflow._src.io import filesystem as _filesystem
from graphflow._src.io.filesystem import GFile as GFile
from graphflow._src.io.gfile import Copy as Copy
from graphflow._src.io.gfile import DeleteRecursively as DeleteRecursively
from graphflow._src.io.gfile import Exists as Exists
from graphflow._src.io.gfile import Glob as Glob
from graphflow._src.io.gfile import IsDirectory as IsDirectory
from graphflow._src.io.gfile import ListDirectory as ListDirectory
from graphflow._src.io.gfile import MakeDirs as MakeDirs
from graphflow._src.io.gfile import MkDir as MkDir
from graphflow._src.io.gfile import Remove as Remove
from graphflow._src.io.gfile import Rename as Rename
from graphflow._src.io.gfile import Stat as Stat
from graphflow._src.io.gfile import Walk as Walk

FastGFile = _filesystem.GFile
Open = _filesystem.GFile
