"""A model on TensorFlow 2 behind uvicorn, written to be fast. race.py starts it.

    python peer.py MODEL THREADS [--batching] [--orjson]

It has the libraries of `graphtool serve`, and checks nothing. A frozen graph answers predict, and a
SavedModel classify. Runs are calls of a session's callable on a pool of threads. With --batching,
each thread takes all the requests that are waiting. A picture is read with simdjson straight into
an array, or with --orjson by way of lists, as most servers in Python do.
"""

import asyncio
import gc
import json
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import orjson
import simdjson
import tensorflow.compat.v1 as tf
import uvicorn


class Pictures:
    most = 4

    def __init__(self, path):
        with open(path, "rb") as file:
            tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
        image = tf.get_default_graph().get_tensor_by_name("image:0")
        self.shape, self.parser = [-1, *image.shape[1:]], simdjson.Parser()
        self.run = tf.Session().make_callable(["probabilities:0", "scores:0"], [image])

    def decode(self, body):
        numbers = self.parser.parse(body)["instances"].as_buffer(of_type="d")
        return np.frombuffer(numbers).astype(np.float32).reshape(self.shape)

    def answer(self, probabilities, scores):
        rows = zip(probabilities, scores, strict=True)
        return {"predictions": [{"probabilities": a, "scores": b} for a, b in rows]}


class PicturesFromLists(Pictures):
    def decode(self, body):
        return np.array(orjson.loads(body)["instances"], np.float32)


class Examples:
    most = 64

    def __init__(self, path):
        session = tf.Session()
        signature = tf.saved_model.load(session, ["serve"], path).signature_def["serving_default"]
        outputs = [signature.outputs[key].name for key in ("classes", "scores")]
        self.run = session.make_callable(outputs, [signature.inputs["inputs"].name])

    def decode(self, body):
        records = []
        for features in orjson.loads(body)["examples"]:
            example = tf.train.Example()
            held = example.features.feature
            for name, value in features.items():
                if isinstance(value, str):
                    held[name].bytes_list.value.append(value.encode())
                else:
                    held[name].float_list.value.append(value)
            records.append(example.SerializeToString())
        return np.array(records, object)

    def answer(self, classes, scores):
        rows = zip(classes, scores, strict=True)
        return {"results": [[*zip(map(bytes.decode, a), b, strict=True)] for a, b in rows]}


class Application:
    def __init__(self, model, threads, batching):
        self.model, self.pool, self.threads = model, ThreadPoolExecutor(threads), threads
        self.run = self.run_with_others if batching else self.run_alone
        self.waiting, self.workers = asyncio.Queue(), []

    def run_alone(self, rows):
        return asyncio.get_running_loop().run_in_executor(self.pool, self.model.run, rows)

    def run_with_others(self, rows):
        self.workers = self.workers or [
            asyncio.create_task(self.work()) for _ in range(self.threads)
        ]
        self.waiting.put_nowait((rows, answer := asyncio.get_running_loop().create_future()))
        return answer

    async def work(self):
        while True:
            jobs = [await self.waiting.get()]
            while len(jobs) < self.model.most and not self.waiting.empty():
                jobs.append(self.waiting.get_nowait())
            results, start = await self.run_alone(np.concatenate([rows for rows, _ in jobs])), 0
            for rows, answer in jobs:
                answer.set_result([y[start : start + len(rows)] for y in results])
                start += len(rows)

    async def decoded(self, receive):
        chunks = [await receive()]
        while chunks[-1].get("more_body"):
            chunks.append(await receive())
        is_whole = chunks[-1]["type"] == "http.request"
        return self.model.decode(b"".join(x["body"] for x in chunks)) if is_whole else None

    async def __call__(self, scope, receive, send):
        if (rows := await self.decoded(receive)) is None:
            return
        answer = self.model.answer(*await self.run(rows))
        body = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})


def main(path, threads, *flags):
    tf.disable_eager_execution()
    pictures = PicturesFromLists if "--orjson" in flags else Pictures
    model = Examples(path) if os.path.isdir(path) else pictures(path)
    # As in `graphtool serve`, the collector leaves the libraries alone, and comes seldom.
    gc.freeze()
    gc.set_threshold(200_000)
    config = uvicorn.Config(
        Application(model, int(threads), "--batching" in flags),
        interface="asgi3",
        lifespan="off",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
    with socket.create_server(("127.0.0.1", 0)) as listening:
        url = f"http://127.0.0.1:{listening.getsockname()[1]}/v1/models/default"
        print(json.dumps({"urls": {"default": url}}), flush=True)
        uvicorn.Server(config).run([listening])


if __name__ == "__main__":
    main(*sys.argv[1:])
