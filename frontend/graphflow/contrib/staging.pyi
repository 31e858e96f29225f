from graphflow._src.contrib.staging import StagingArea as StagingArea
