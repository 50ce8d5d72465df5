"""Uses the service on a port of 127.0.0.1 through the real clients, or plays a synthesiser upstream of it."""

import asyncio
import io
import sys
from pathlib import Path

import numpy as np
import soundfile
from wyoming import audio, error, info, tts
from wyoming.client import AsyncTcpClient
from wyoming.event import Event
from wyoming.server import AsyncEventHandler

SPEECH, RATE = soundfile.read(Path(__file__).parents[4] / "docs/example/speech.wav", dtype="int16")


def level(samples: np.ndarray) -> float:
    return float(20 * np.log10(samples.astype(float).std()))


def use_openai(port: int) -> None:
    import openai

    client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="sesame", max_retries=0)

    def speak(**options: object) -> bytes:
        fields = {"model": "tts-1", "voice": "alloy", "input": "Mind the gap, please.", **options}
        return bytes(client.audio.speech.create(**fields).content)

    def decode(**options: object) -> np.ndarray:
        return np.asarray(soundfile.read(io.BytesIO(speak(**options)), dtype="int16")[0])

    wav = decode(response_format="wav")
    assert np.array_equal(np.frombuffer(speak(response_format="pcm"), "<i2"), wav)
    assert np.array_equal(decode(response_format="flac", instructions="Be calm."), wav)
    about = soundfile.info(io.BytesIO(speak()))
    assert (about.format, about.samplerate) == ("MP3", 24000)
    assert abs(level(decode()[: len(wav)]) - level(wav)) < 0.3
    assert abs(level(decode(response_format="wav", voice={"id": "yard"})) - level(wav) + 10) < 0.5
    assert abs(len(decode(response_format="wav", speed=1.25)) * 1.25 - len(wav)) < 5
    streaming = client.audio.speech.with_streaming_response
    with streaming.create(model="yard", voice="x", input="Hello", response_format="wav") as response:
        assert b"".join(response.iter_bytes()).startswith(b"RIFF")
    for key, text, kind, code in [
        ("sesame", "", openai.BadRequestError, "invalid_request"),
        ("wrong", "Hello", openai.AuthenticationError, "invalid_token"),
    ]:
        try:
            client.with_options(api_key=key).audio.speech.create(model="tts-1", voice="alloy", input=text)
            raise AssertionError("it was not refused")
        except kind as refusal:
            assert refusal.code == code


async def use_wyoming(port: int) -> None:
    async with AsyncTcpClient("127.0.0.1", port) as client:

        async def read() -> Event:
            event = await asyncio.wait_for(client.read_event(), 100)
            assert event is not None
            return event

        async def read_audio() -> np.ndarray:
            chunks = []
            while not audio.AudioStop.is_type((event := await read()).type):
                chunks.append(audio.AudioChunk.from_event(event).audio)
            return np.frombuffer(b"".join(chunks), "<i2")

        async def speak(text: str, voice: tts.SynthesizeVoice | None) -> np.ndarray:
            await client.write_event(tts.Synthesize(text, voice).event())
            start = audio.AudioStart.from_event(await read())
            assert (start.rate, start.width, start.channels) == (RATE, 2, 1)
            return await read_audio()

        await client.write_event(info.Describe().event())
        [program] = info.Info.from_event(await read()).tts
        voices = {voice.name: voice for voice in program.voices}
        assert program.installed and program.supports_synthesize_streaming
        assert list(voices) == ["hall", "yard", "hall/eva", "yard/eva"]
        assert voices["hall"].languages == ["en"] and voices["yard/eva"].languages == ["de_DE"]
        assert voices["yard/eva"].speakers == [info.TtsVoiceSpeaker("a"), info.TtsVoiceSpeaker("b")]

        hall = await speak("Mind the gap.", None)
        yard = await speak("Mind the gap.", tts.SynthesizeVoice("yard"))
        assert len(hall) == len(SPEECH) and abs(level(hall) - level(yard) - 10) < 0.5
        await speak("Zurückbleiben.", tts.SynthesizeVoice("hall/eva", speaker="b"))
        await speak("Bitte.", tts.SynthesizeVoice(language="de"))

        # As Home Assistant streams. The first sentence must sound before the text has ended.
        await client.write_event(tts.SynthesizeStart(tts.SynthesizeVoice("hall")).event())
        for chunk in ["Dr. L", "ee is here", ". Please wa"]:
            await client.write_event(tts.SynthesizeChunk(chunk).event())
        assert audio.AudioStart.is_type((await read()).type)
        await client.write_event(tts.SynthesizeChunk("it.").event())
        await client.write_event(tts.Synthesize("Dr. Lee is here. Please wait.").event())
        await client.write_event(tts.SynthesizeStop().event())
        assert len(await read_audio()) == 2 * len(SPEECH)
        assert tts.SynthesizeStopped.is_type((await read()).type)

        await client.write_event(tts.Synthesize("").event())
        assert "no text" in error.Error.from_event(await read()).text


class Upstream(AsyncEventHandler):
    """Prints what it is asked to say, and gives the example."""

    async def handle_event(self, event: Event) -> bool:
        if info.Describe.is_type(event.type):
            maker, speakers = info.Attribution("", ""), [info.TtsVoiceSpeaker(name) for name in "ab"]
            eva = info.TtsVoice("eva", maker, True, None, None, ["de_DE"], speakers)
            await self.write_event(
                info.Info(tts=[info.TtsProgram("x", maker, True, None, None, [eva])]).event()
            )
            return True
        request = tts.Synthesize.from_event(event)
        voice = request.voice or tts.SynthesizeVoice()
        print(voice.name, voice.speaker, request.text, flush=True)
        await self.write_event(audio.AudioStart(RATE, 2, 1).event())
        for piece in np.array_split(SPEECH, 20):
            await self.write_event(audio.AudioChunk(RATE, 2, 1, piece.tobytes()).event())
        await self.write_event(audio.AudioStop().event())
        return True


async def be_upstream() -> None:
    """Serves until standard input ends."""
    server = await asyncio.start_server(lambda *streams: Upstream(*streams).run(), "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if sys.argv[1] == "openai":
    use_openai(int(sys.argv[2]))
else:
    asyncio.run(use_wyoming(int(sys.argv[2])) if sys.argv[1] == "wyoming" else be_upstream())
